/** The other end of decoder.js. */
addEventListener("message", async ({ data: { id, bytes } }) => {
  const bitmap = await createImageBitmap(new Blob([bytes])).catch(() => null);
  postMessage({ id, bitmap }, { transfer: bitmap ? [bitmap] : [] });
});
