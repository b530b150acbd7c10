for (const form of document.querySelectorAll(".sender")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { path, body } = form.elements;
    const output = form.querySelector("output");
    try {
      const reply = await fetch(path.value, {
        method: form.dataset.method,
        headers: body ? { "Content-Type": form.dataset.type } : {},
        body: body?.value,
      });
      const text = await reply.text();
      output.value = `${reply.status}\n${text && JSON.stringify(JSON.parse(text), null, 2)}`;
    } catch (error) {
      output.value = error.message;
    }
  });
}
