// Asks for the API key, and keeps it for as long as the tab is open.

const STORED = "amiss.key";
const dialog = document.getElementById("key-dialog");
const button = document.getElementById("change-key");
const form = dialog.querySelector("form");
let answer = null;
let declined = false;
let lacksContent = false; // A call that the page needed in order to draw itself has failed for want of a key.

export const storedKey = () => sessionStorage.getItem(STORED);

/** Whether a key was given. Calls that fail together share one question. */
function ask(complaint) {
  button.hidden = false;
  answer ??= new Promise((resolve) => {
    dialog.querySelector(".error").textContent = complaint;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem(STORED, form.elements.key.value.trim());
      if (dialog.returnValue === "forget") sessionStorage.removeItem(STORED);
      form.reset();
      answer = null;
      resolve(given);
    };
    dialog.showModal();
  });
  return answer;
}

/** For a call that was refused. Once the question is dismissed, polls do not ask again until the person acts. */
export async function askForKey(complaint, isForContent) {
  if (!declined) declined = !(await ask(complaint));
  if (isForContent) lacksContent = declined;
  return !declined;
}

/** Lets the key be changed from the top bar. */
export function offerKeyChange(afterwards) {
  button.hidden = !storedKey();
  button.onclick = async () => {
    const before = storedKey();
    await ask("");
    if (storedKey() === before) return;
    declined = false;
    afterwards();
  };
  const mayAsk = () => (declined = false);
  for (const act of ["hashchange", "change", "drop"]) addEventListener(act, mayAsk, { capture: true });

  // Not every page polls, so the question cannot wait for the next refusal.
  async function askAgain({ target }) {
    if (!declined || dialog.contains(target) || target === button) return;
    declined = false;
    const given = await askForKey("", false);
    if (!given || !lacksContent) return;
    lacksContent = false;
    afterwards();
  }
  addEventListener("click", askAgain, { capture: true });
}
