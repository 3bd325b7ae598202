// Asks for the API key, and keeps it for as long as the tab is open.

const STORED = "amiss.key";
const dialog = document.getElementById("key-dialog");
const button = document.getElementById("change-key");
const form = dialog.querySelector("form");
let answer = null;
let declined = false;

export const storedKey = () => sessionStorage.getItem(STORED);

/** Whether a key was given. Calls that fail together share one question, and a refusal is not asked about again. */
export function askForKey(complaint) {
  button.hidden = false;
  if (declined) return false;
  answer ??= new Promise((resolve) => {
    dialog.querySelector(".error").textContent = complaint;
    dialog.returnValue = "";
    dialog.onclose = () => {
      declined = dialog.returnValue !== "use";
      if (!declined) sessionStorage.setItem(STORED, form.elements.key.value.trim());
      if (dialog.returnValue === "forget") sessionStorage.removeItem(STORED);
      form.reset();
      answer = null;
      resolve(!declined);
    };
    dialog.showModal();
  });
  return answer;
}

/** Lets the key be changed from the top bar. */
export function offerKeyChange(afterwards) {
  button.hidden = !storedKey();
  button.onclick = async () => {
    const before = storedKey();
    const wasDeclined = declined;
    declined = false;
    await askForKey("");
    if (storedKey() !== before || wasDeclined) afterwards();
  };
}
