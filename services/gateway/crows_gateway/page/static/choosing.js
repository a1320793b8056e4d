// The owner sees a folder's files before any is sent, because a browser cannot see the ignore rules
// above the folder, or tell a link from a file.

const dialog = document.getElementById("choosing");
dialog.addEventListener("keydown", (event) => event.stopPropagation()); // no shortcuts for the view behind it

const element = (tag, fields) => Object.assign(document.createElement(tag), fields);

function row(name) {
  const label = element("label", { className: "check" });
  label.append(element("input", { type: "checkbox", checked: true }), name);
  return label;
}

/** Whether each of `names` stayed ticked. It throws if the owner backs out. */
export async function ticked(names, leftOut) {
  const rows = dialog.querySelector(".files");
  dialog.querySelector("h2").textContent = names.length > 1 ? `Attach these ${names.length.toLocaleString("en")} files?` : "Attach this file?";
  rows.replaceChildren(...names.map(row));
  dialog.querySelector(".left-out").replaceChildren(...leftOut.map((textContent) => element("p", { textContent })));
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  const ticks = [...rows.querySelectorAll("input")].map((box) => box.checked);
  rows.replaceChildren();
  if (!dialog.returnValue) throw new Error("Nothing was sent.");
  return ticks;
}
