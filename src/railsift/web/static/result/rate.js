// The slider of the false-alarm rate. Once it is at rest, it, the list and the stored files agree.

import { showRefusal } from "../notices.js";
import { post } from "../server.js";
import { field, fill, h } from "../views/common/dom.js";
import { finished } from "../work.js";

/** Steps of 1, 2 and 5 between the limits, and any other rate that the result has. */
function listSteps(rate, [least, most]) {
  const steps = new Set([rate]);
  for (let power = Math.floor(Math.log10(least)); 10 ** power <= most; power++) {
    for (const digit of [1, 2, 5]) steps.add(Number(`${digit}e${power}`));
  }
  return [...steps].filter((step) => step >= least && step <= most).sort((a, b) => a - b);
}

/** `reload()` fetches the stored result, and resolves to a function that shows it. */
export function rateControl(id, limits, { rateShown, reload, status, dimmed }) {
  const label = h("b.rate");
  const slider = h("input", { type: "range" });
  let [rates, sent, settling, turns] = [[rateShown()], Promise.resolve(), Promise.resolve(), 0];

  function pointAt(rate) {
    rates = [...new Set([...rates, ...listSteps(rate, limits)])].sort((a, b) => a - b);
    slider.max = rates.length - 1;
    slider.value = rates.indexOf(rate);
    fill(label, (slider.ariaValueText = rate));
  }

  async function apply(rate, turn) {
    try {
      // Requests go one by one, so that the server hears of the last rate last.
      const sending = sent.then(() => post("result/rate", { id }, { rate }));
      sent = sending.catch(() => {});
      await finished((await sending).id, status);
    } catch (error) {
      showRefusal(error, status);
    }
    if (turn !== turns) return;
    const show = await reload().catch((error) => showRefusal(error, status));
    if (turn !== turns) return;
    show?.();
    dimmed.classList.remove("stale");
    pointAt(rateShown());
  }

  function set(rate) {
    fill(status);
    dimmed.classList.add("stale");
    settling = apply(rate, ++turns);
  }

  async function settled() {
    for (let awaited; awaited !== settling; ) await (awaited = settling);
  }

  slider.oninput = () => fill(label, (slider.ariaValueText = rates[slider.value]));
  slider.onchange = () => set(rates[slider.value]);
  pointAt(rateShown());
  return { node: [field("False alarms per 100 km", slider), label], set, settled };
}
