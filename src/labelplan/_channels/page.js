// The labelling page. Users' text reaches the document only as text nodes.

const $ = (id) => document.getElementById(id);
const CLASS_KEYS = "1234567890abdefhijklmopqrtvwxyz"; // the other letters are the page's own
const RETRY_MS = 2000;

let work; // as the server's `state` gives it
let current; // the row that is shown, if any is left
let shownAt;
let done = []; // the rows that can be undone, from the earliest
let pending = []; // what has yet to be saved, in order
let isSaving = false;
let otherTabs;
let byLetter = false; // whether spans are selected in letters, or in whole words

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Pressing the key clicks the button. A double click must not answer the next item too.
function button(text, key, act, properties = {}) {
  const onclick = (event) => event.detail > 1 || act(made);
  const made = element("button", { onclick, ...properties }, element("bdi", {}, text));
  if (key) {
    if (key !== text) made.prepend(element("kbd", { ariaHidden: "true" }, key));
    made.dataset.key = made.ariaKeyShortcuts = key;
  }
  return made;
}

// A class such as "0" or "5 - good" has its own digit, and then no other class has a digit.
function classButtons(act, properties) {
  const names = [...work.classes, ...work.missing];
  const digits = names.map((name) => name.match(/^\+?(\d)(?:$|\s)/)?.[1]);
  const hasNumbers = names.some((name) => /^[+-]?\d+(?:$|[\s.,])/.test(name));
  const free = [...CLASS_KEYS.slice(hasNumbers ? 10 : 0)];
  const buttons = names.map((name, at) => {
    const key = digits[at] && digits.indexOf(digits[at]) === at ? digits[at] : free.shift();
    return button(name, key, act, { value: name, ...properties });
  });
  return buttons.every((one) => one.dataset.key) ? buttons : [finder(buttons), ...buttons];
}

// For more classes than there are keys.
function finder(buttons) {
  const placeholder = "Find a class: press /";
  const box = element("input", { placeholder, ariaLabel: placeholder });
  box.dataset.key = "/";
  box.oninput = () => {
    for (const one of buttons)
      one.hidden = !one.value.toLowerCase().includes(box.value.toLowerCase());
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || !box.value) return;
    const isTyped = (one) => one.value.toLowerCase() === box.value.toLowerCase();
    (buttons.find(isTyped) ?? buttons.find((one) => !one.hidden))?.click();
    box.value = "";
    box.oninput();
  };
  return box;
}

function chooseOne({ submit }) {
  return classButtons((chosen) => submit([chosen.value]));
}

function chooseSeveral({ row, submit }) {
  const isTicked = (one) => one.ariaPressed === "true";
  const ticked = () => boxes.filter(isTicked).map((one) => one.value);
  const toggle = (box) => {
    if (work.missing.includes(box.value)) return submit([box.value]);
    box.ariaPressed = !isTicked(box);
    save.disabled = !ticked().length;
  };
  const boxes = classButtons(toggle, { ariaPressed: "false" });
  const save = button("Save", "Enter", () => submit(ticked()), {
    className: "main",
    disabled: true,
  });
  boxes
    .filter((one) => row.values?.includes(one.value) && work.classes.includes(one.value))
    .forEach(toggle);
  return [...boxes, button("None applies", "n", () => submit([])), save];
}

// Spans are [start, end, type] in code points, and so index `letters`. A type's name is drawn by
// the style sheet, so that the element's text stays the item's own.
function paint(shown, letters, spans, remove) {
  const cuts = [...new Set([letters.length, ...spans.flatMap(([start, end]) => [start, end])])];
  const tinted = (made, type) => {
    made.style.setProperty("--hue", 85 + 137.5 * work.classes.indexOf(type));
    return made;
  };
  const tag = (span) => {
    const ariaLabel = remove ? `Remove ${span[2]}` : span[2];
    const onclick = (event) => event.detail > 1 || remove?.(span);
    const made = element(remove ? "button" : "span", { className: "tag", ariaLabel, onclick });
    made.dataset.type = span[2];
    return tinted(made, span[2]);
  };
  const inner = spans.toSorted((a, b) => a[1] - a[0] - (b[1] - b[0]));
  const pieces = cuts.sort((a, b) => a - b).flatMap((to, at) => {
    const from = cuts[at - 1] ?? 0;
    const words = letters.slice(from, to).join("");
    const over = inner.filter(([start, end]) => start <= from && to <= end);
    if (!over.length) return words;
    const mark = element("mark", { className: over.length > 1 ? "nested" : "" }, words);
    return [tinted(mark, over[0][2]), ...over.filter(([, end]) => end === to).map(tag)];
  });
  shown.replaceChildren(...pieces);
  return shown;
}

// The browser's selection, held to whole words or letters. The DOM counts UTF-16 units.
function selector(shown, text) {
  const selection = getSelection();
  let steps, anchor, head; // each word or letter as [start, end], and the two that end the range
  const pointAt = (node, offset) => {
    const before = new Range();
    before.setStart(shown, 0);
    before.setEnd(node, offset);
    return [...before.toString()].length;
  };
  const placeOf = (point, isEnd) => {
    const nodes = document.createTreeWalker(shown, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode()) {
      const [node, own] = [nodes.currentNode, [...nodes.currentNode.data]];
      if (point < own.length + isEnd) return [node, own.slice(0, point).join("").length];
      point -= own.length;
    }
  };
  const stepAfter = (point) => (steps.findIndex(([, end]) => end > point) + 1 || steps.length) - 1;
  const take = (from, to) => {
    const first = stepAfter(from === to ? from - 1 : Math.min(from, to));
    const last = Math.max(first, steps.findLastIndex(([start]) => start < Math.max(from, to)));
    [anchor, head] = from <= to ? [first, last] : [last, first];
  };
  const range = () =>
    steps?.[head] && [steps[Math.min(anchor, head)][0], steps[Math.max(anchor, head)][1]];
  const draw = () => {
    if (!range()) return;
    const ends = range().map((point, isEnd) => placeOf(point, isEnd));
    selection.setBaseAndExtent(...(anchor <= head ? ends : ends.reverse()).flat());
  };
  const read = () => {
    const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
    if (!shown.contains(anchorNode)) return false;
    take(pointAt(anchorNode, anchorOffset), pointAt(focusNode, focusOffset));
    return true;
  };
  const divide = () => {
    const [kept, granularity] = [range(), byLetter ? "grapheme" : "word"];
    let at = 0;
    steps = [...new Intl.Segmenter(undefined, { granularity }).segment(text)].flatMap(
      ({ segment }) => {
        const step = [at, (at += [...segment].length)];
        return segment.trim() ? [step] : [];
      },
    );
    if (kept) take(...kept);
  };
  const byLine = (way) => {
    selection.collapse(...placeOf(steps[head][0] + (way < 0), way < 0));
    selection.modify("move", way < 0 ? "backward" : "forward", "line");
    const found = stepAfter(pointAt(selection.focusNode, selection.focusOffset));
    return found === head ? head + way : found;
  };
  document.onkeydown = (event) => {
    const ahead = shown.matches(":dir(rtl)") ? -1 : 1;
    const way = { ArrowRight: ahead, ArrowLeft: -ahead, ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!way || !shown.isConnected || !steps.length || event.target.matches("input")) return;
    if (event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = !range() ? 0 : /Up|Down/.test(event.key) ? byLine(way) : head + way;
    head = Math.max(0, Math.min(next, steps.length - 1));
    anchor = event.shiftKey ? (anchor ?? head) : head;
    draw();
    const box = selection.getRangeAt(0).getBoundingClientRect();
    const view = $("main").getBoundingClientRect();
    const y = anchor <= head ? box.bottom : box.top;
    $("main").scrollBy(0, Math.max(y + 48 - view.bottom, 0) + Math.min(y - 48 - view.top, 0));
  };
  // Or a drag that began in the selection would pick it up.
  shown.onmousedown = (event) => event.shiftKey || selection.removeAllRanges();
  document.onselectionchange = read;
  document.onmouseup = () => setTimeout(() => read() && draw());
  divide();
  return { range, read, draw, divide };
}

function markSpans({ row, texts: [shown], submit }) {
  const [text, draft] = [row.texts[0][1], place() + row.row]; // a draft outlasts a reload
  const [letters, cursor] = [[...text], selector(shown, text)];
  let spans;
  const change = (changed) => {
    spans = changed;
    sessionStorage.setItem(draft, JSON.stringify(spans));
    [save.disabled, nothing.disabled] = [!spans.length, spans.length > 0];
    paint(shown, letters, spans, remove);
    $("main").focus({ preventScroll: true }); // so that Enter saves
    cursor.draw();
  };
  const remove = (span) => change(spans.filter((one) => one !== span));
  const selected = () => (cursor.read(), cursor.range() ?? []);
  const mark = ({ value: type }) => {
    if (work.missing.includes(type)) return submit([[0, letters.length, type]]);
    const [from, to] = selected();
    const others = spans.filter(([start, end]) => start !== from || end !== to);
    change(to ? [...others, [from, to, type]] : spans);
  };
  const unmark = () => {
    const [from, to] = selected();
    const touched = spans.filter(([start, end]) => start < to && from < end);
    const misfit = ([start, end]) => Math.abs(start - from) + Math.abs(end - to);
    remove(touched.sort((a, b) => misfit(a) - misfit(b))[0]);
  };
  const refine = (made) => {
    made.ariaPressed = byLetter = !byLetter;
    cursor.divide();
    change(spans);
  };
  const save = button("Save", "Enter", () => submit(spans), { className: "main" });
  const nothing = button("Nothing to mark", "n", () => submit([]));
  const how = "Select with the mouse, or with the arrow keys and Shift. Then choose a type.";
  $("item").append(element("p", { className: "hint" }, how));
  let copied = -1;
  const copy = (at) => change(row.earlier[(copied = at % row.earlier.length)] ?? spans);
  row.earlier.forEach((own, at) => {
    const heading = element("h2", {}, button(`Start from answer ${at + 1}`, "", () => copy(at)));
    const theirs = paint(element("p", { className: "text", dir: "auto" }), letters, own);
    $("item").append(element("section", { className: "note" }, heading, theirs));
  });
  const kept = JSON.parse(sessionStorage.getItem(draft)) ?? row.values ?? [];
  change(kept.filter(([, , type]) => !work.missing.includes(type)));
  $("tools").prepend(
    button("Remove", "Backspace", unmark),
    button("By letter", ".", refine, { ariaPressed: byLetter }),
    button("Start from an answer", ",", () => copy(copied + 1), { hidden: !row.earlier.length }),
  );
  return [...classButtons(mark), nothing, save];
}

// By a Form's `widget`. Each takes the row, its texts' elements, and `submit`, whose values go to
// the Form's `written`. It returns its controls. After an undo, `row.values` has the last answer.
const WIDGETS = { one: chooseOne, several: chooseSeveral, spans: markSpans };

function show(row = work.rows.find((one) => one.state === "open")) {
  [current, shownAt] = [row, performance.now()];
  const count = work.rows.filter((one) => one.state !== "open").length;
  $("count").textContent = work.rows.length ? `${count} of ${work.rows.length}` : "";
  Object.assign($("progress"), { max: work.rows.length || 1, value: count });
  Object.assign($("comment"), { value: row?.comment ?? "", hidden: !row?.comment });
  $("tools").replaceChildren(
    button("Undo", "u", () => undo(done.at(-1)), { disabled: !done.length }),
    button("Skip", "s", () => answer("skip"), { disabled: !row }),
    button("Comment", "c", comment, { disabled: !row }),
    button("Guidelines", "g", guidelines, { hidden: !work.guidelines }),
  );
  if (row) showItem(row);
  else if (pending.length) say(["Saving your last answers."]);
  else showAdvice();
  $("main").scrollTop = 0;
  $("main").focus();
}

function showItem(row) {
  const texts = row.texts.map(([, text]) => element("p", { className: "text", dir: "auto" }, text));
  const named = (text, at) => [element("h2", { dir: "auto" }, row.texts[at][0]), text];
  const note = row.note ? [element("p", { className: "note" }, row.note)] : [];
  $("item").replaceChildren(...note, ...(texts.length > 1 ? texts.flatMap(named) : texts));
  const submit = (values) => answer("", values);
  $("answers").replaceChildren(...WIDGETS[work.widget]({ row, texts, submit }));
}

// Messages put a command between backticks.
function say([lead, ...lines], buttons = []) {
  const parts = (line) =>
    line.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
  const paragraphs = lines.map((line) => element("p", {}, ...parts(line)));
  $("item").replaceChildren(element("p", { className: "text" }, lead), ...paragraphs);
  $("answers").replaceChildren(...buttons);
}

async function showAdvice() {
  const found = await waitFor("advice", "Your rows are done. Working out what comes next.");
  if (!found) return;
  if (found.round !== work.round) return load();
  const skipped = done.filter((one) => one.state === "skip");
  const deal = async () => (await waitFor("next", "Dealing the next round.")) && load();
  const merge = async () => {
    const merged = await waitFor("merge", "Merging the labels.");
    if (merged) say(["The training file is written.", ...merged.lines, money], buttons);
  };
  const advised = (command) => ({ className: found.advised === command ? "main" : "" });
  const buttons = [
    found.waiting && button("Check again", "r", load),
    !found.waiting && !found.done && button("Deal the next round", "n", deal, advised("next")),
    !found.waiting && button("Write the training file", "w", merge, advised("merge")),
    skipped.length && button(`Go back to ${skipped.length} skipped`, "b", () => undo(...skipped)),
  ].filter(Boolean);
  const money = `${found.spent} is spent, and ${found.left} is left.`;
  say(
    [found.waiting ? `Your rows are done. ${found.summary}` : found.summary, found.advice, money],
    buttons,
  );
}

// The reply, unless the person has gone back to an item meanwhile.
async function waitFor(path, meanwhile) {
  const since = shownAt;
  say([meanwhile]);
  try {
    const found = await post(path);
    return since === shownAt && found;
  } catch (error) {
    if (since === shownAt)
      say(["That did not work.", error.message], [button("Try again", "r", load)]);
  }
}

function comment() {
  $("comment").hidden = false;
  $("comment").focus();
}

function guidelines() {
  $("guidelines").hidden = !$("guidelines").hidden;
  $("main").scrollTop = 0;
}

function answer(action, values = []) {
  const { row, item } = current;
  const seconds = Math.round(performance.now() - shownAt) / 1000;
  queue({ row, item, action, values, seconds, comment: $("comment").value.trim() });
  show();
}

function undo(...rows) {
  for (const { row, item } of rows) queue({ row, item, action: "undo" });
  show(rows[0]);
}

function apply({ row: id, action, values, comment }) {
  const row = work.rows.find((one) => one.row === id);
  if (!row) return;
  done = done.filter((one) => one !== row);
  if (!action) sessionStorage.removeItem(place() + id); // its draft
  if (action === "undo") row.state = "open";
  else done.push(Object.assign(row, { state: action || "answer", values, comment }));
}

function queue(change) {
  apply(change);
  pending.push(change);
  keepPending();
  save();
}

const place = () => JSON.stringify([work.project, work.person]);
const keepPending = () => sessionStorage.setItem(place(), JSON.stringify(pending));

// One at a time and in order. While saving fails, nothing more can be answered.
async function save() {
  if (isSaving || !pending.length) return;
  isSaving = true;
  let refusal = "";
  while (pending.length) {
    try {
      if (!$("problem").dataset.isStuck) $("saved").textContent = "Saving";
      await post("answer", pending[0]);
      otherTabs.postMessage(pending[0]);
    } catch (error) {
      if (error.status !== 400) {
        warn(`Not saved. ${error.message} This tab keeps your answer, and tries again.`, true);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        continue;
      }
      refusal = `One answer was not saved. ${error.message}`;
    }
    pending.shift();
    keepPending();
  }
  isSaving = false;
  warn(refusal, false);
  if (refusal) load();
  else if (!current) show();
}

function warn(message, isStuck) {
  Object.assign($("problem"), { textContent: message, hidden: !message });
  $("problem").dataset.isStuck = isStuck ? "yes" : "";
  $("saved").textContent = message ? "Not saved" : "Saved";
  document.querySelector("footer").inert = isStuck;
}

async function post(path, body = {}) {
  const reply = await fetch(path + location.search, {
    method: "POST",
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error(
      "labelplan does not answer. Run it again, and paste its new address into this tab.",
    );
  });
  if (reply.ok) return reply.json();
  throw Object.assign(new Error(await reply.text()), { status: reply.status });
}

async function load() {
  const found = await waitFor("state", "Opening the project.");
  if (!found) return;
  work = found;
  $("who").textContent = document.title = `${work.person} · ${work.project} · round ${work.round}`;
  $("rules").textContent = work.guidelines;
  otherTabs ??= Object.assign(new BroadcastChannel(place()), {
    onmessage({ data }) {
      apply(data);
      if (current?.state !== "open") show();
    },
  });
  done = work.rows.filter((one) => one.state !== "open");
  if (!isSaving) pending = JSON.parse(sessionStorage.getItem(place()) ?? "[]");
  pending.forEach(apply);
  save();
  show();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.matches("input")) {
    if (["Enter", "Escape"].includes(event.key)) $("main").focus();
    return;
  }
  if (event.key === "Enter" && event.target.matches("button:not([aria-pressed])")) return;
  // On a keyboard of another script, the key's place stands for its letter.
  const isPlain = /^([a-z0-9/.,]|Enter|Backspace)$/i.test(event.key);
  const key = (isPlain ? event.key : event.code.replace(/^(Key|Digit)/, "")).toLowerCase();
  const controls = [...document.querySelectorAll("footer:not([inert]) [data-key]")];
  const target = controls.find((one) => one.dataset.key.toLowerCase() === key);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.focus();
  else if (!event.repeat) target.click();
});
addEventListener("beforeunload", (event) => pending.length && event.preventDefault());
load();
