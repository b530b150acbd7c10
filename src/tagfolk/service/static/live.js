// Keeps parts of a page in step with a form, by asking the server for the page again.

const PAUSE_MS = 140;

export function follow(form, partIds, request) {
  let timer, controller;

  async function update() {
    controller?.abort();
    controller = new AbortController();
    const failure = form.querySelector(".failure");
    try {
      const fields = new URLSearchParams(new FormData(form));
      const reply = await checked(request(fields, controller.signal));
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      for (const id of partIds) {
        document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
      }
      failure.textContent = "";
    } catch (error) {
      if (error.name !== "AbortError") failure.textContent = `Not updated: ${error.message}`;
    }
  }

  function updateSoon(event) {
    clearTimeout(timer);
    // Pinyin that has not become characters yet is not text.
    if (!event.isComposing) timer = setTimeout(update, PAUSE_MS);
  }

  form.addEventListener("input", updateSoon);
  form.addEventListener("compositionend", updateSoon);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    update();
  });
}

export async function checked(pending) {
  const reply = await pending;
  if (!reply.ok) throw new Error((await reply.json()).detail);
  return reply;
}
