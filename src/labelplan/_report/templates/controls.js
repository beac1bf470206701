// Shows the stored answer for the sliders' positions. It words nothing and computes no forecast.
"use strict";
const form = document.querySelector("form.controls");
const { sliders, answers, grid } = JSON.parse(form.dataset.controls);
const inputs = [...form.querySelectorAll("input")];
const summary = document.querySelector(".answer");
const original = summary.cloneNode(true);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children); // strings become text, never markup
  return made;
}

function show(answer) {
  const part = (selector) => summary.querySelector(selector);
  part("h1").textContent = answer.lead;
  part(".details").textContent = answer.details;
  part(".facts").replaceChildren(
    ...answer.facts.map((fact) =>
      element("div", element("span", fact.name), element("strong", fact.value), fact.note)),
  );
  part(".steps ol").replaceChildren(...answer.steps.map((step) => element("li", step)));
  part(".steps").hidden = !answer.steps.length;
}

function update() {
  let cell = 0;
  inputs.forEach((input, n) => {
    const value = sliders[n].values[input.valueAsNumber];
    input.setAttribute("aria-valuetext", value);
    input.previousElementSibling.textContent = value;
    cell = cell * sliders[n].values.length + input.valueAsNumber;
  });
  const moved = inputs.some((input) => input.value !== input.defaultValue);
  const before = form.getBoundingClientRect().top;
  summary.replaceChildren(...original.cloneNode(true).childNodes);
  if (moved) show(answers[grid[cell]]);
  summary.querySelector(".changed").hidden = !moved;
  form.querySelector("[role=status]").textContent = summary.querySelector("h1").textContent;
  // The answer above changes height, which must not move a slider from under the pointer.
  window.scrollBy(0, form.getBoundingClientRect().top - before);
}

form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => {
  inputs.forEach((input) => { input.value = input.defaultValue; });
  update();
});
form.hidden = false;
update();
