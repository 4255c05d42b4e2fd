// A chart gives the figures under the pointer, which it reads from the table below it.

for (const trend of document.querySelectorAll(".trend")) {
  const rows = trend.querySelector("tbody").rows;
  trend.querySelectorAll("figure").forEach((chart, column) => {
    const [plot, output] = [".plot", "output"].map((selector) => chart.querySelector(selector));
    if (!plot) return;
    const guide = plot.parentNode.appendChild(document.createElementNS(plot.namespaceURI, "path"));

    function read({ clientX }) {
      const { left, width } = plot.getBoundingClientRect();
      const at = Math.min(Math.max(Math.floor(((clientX - left) / width) * rows.length), 0), rows.length - 1);
      const [period, cell] = [0, column + 1].map((place) => rows[at].cells[place].textContent.trim());
      const box = plot.getBBox();
      output.value = `${period}: ${cell.replace(/ (.+)/, " ($1)")}`;
      guide.setAttribute("d", `M${box.x + (box.width * (at + 0.5)) / rows.length},0v${box.height}`);
    }

    chart.addEventListener("pointermove", read);
    chart.addEventListener("pointerdown", read);
  });
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not(.screen, [open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
