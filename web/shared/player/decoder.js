/** Decodes frames in a worker, because making a Blob holds up its thread until the browser's main process answers. */

/** @type {Map<number, (bitmap: ImageBitmap | null) => void>} */
const waiting = new Map();
let requests = 0;
/** @type {Worker | null} */
let worker = null;

/**
 * @param {Uint8Array<ArrayBuffer>} bytes of a JPEG or PNG, which the caller gives up
 * @returns {Promise<ImageBitmap | null>} null if the browser cannot decode it
 */
export function decodeFrame(bytes) {
  const id = requests++;
  worker ??= startWorker();
  worker.postMessage({ id, bytes }, [bytes.buffer]);
  return new Promise((resolve) => waiting.set(id, resolve));
}

function startWorker() {
  const started = new Worker("/shared/player/decoder_worker.js");
  started.onmessage = (/** @type {MessageEvent} */ { data: { id, bitmap } }) => {
    waiting.get(id)?.(bitmap);
    waiting.delete(id);
  };
  started.onerror = () => {
    waiting.forEach((resolve) => resolve(null));
    waiting.clear();
    worker = null; // its script did not load, so the next frame tries again
  };
  return started;
}
