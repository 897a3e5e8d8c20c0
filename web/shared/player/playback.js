/**
 * A playhead on a recording. `step` moves only once every camera's picture is decoded, so that all views of it agree.
 * It sends `step` when it has moved, `change` when it starts, stops or changes speed, `end` when it has played to the
 * end, and `error` when frames cannot be loaded.
 */
/** @import { Recording } from "./recording.js" */

export const SPEEDS = [1, 0.5, 0.25];
const LONGEST_TICK_S = 0.1; // after a stall, go on from where it was

export class Playback extends EventTarget {
  /** @type {Recording | null} */ recording = null;
  /** @type {(ImageBitmap | null)[]} of `step`, valid while its event is handled */ pictures = [];
  step = 0;
  /** Where the playhead is going, while frames load. */
  target = 0;
  speed = 1;
  playing = false;
  #animation = 0;
  #seeking = false;

  /**
   * @param {Recording | null} recording
   * @param {number} step
   */
  open(recording, step) {
    this.pause();
    this.recording = recording;
    this.step = NaN;
    this.seek(step);
  }

  /** @param {number} step */
  seek(step) {
    this.pause();
    this.#moveTo(step);
  }

  /**
   * Plays to the end, from the start if it is already there.
   * @param {number} [last]
   */
  play(last = this.recording?.last ?? 0) {
    const recording = this.recording;
    if (!recording) return;
    this.seek(this.target >= last ? recording.first : this.target);
    let before = performance.now();
    let owed = 0;
    const tick = () => {
      const now = performance.now();
      if (this.step === this.target) owed += Math.min(LONGEST_TICK_S, (now - before) / 1000) * this.speed;
      before = now;
      let step = this.target;
      while (step < last && owed >= recording.duration(step)) owed -= recording.duration(step++);
      this.#animation = requestAnimationFrame(tick);
      if (step !== this.target) this.#moveTo(step);
      if (!this.playing || this.step !== last) return;
      this.pause();
      this.dispatchEvent(new Event("end"));
    };
    this.#animation = requestAnimationFrame(tick);
    this.#setPlaying(true);
    recording.prepareAfter(this.target);
  }

  pause() {
    cancelAnimationFrame(this.#animation);
    if (this.playing) this.#setPlaying(false);
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }

  /** @param {number} [speed] by default the next of SPEEDS */
  setSpeed(speed = SPEEDS[(SPEEDS.indexOf(this.speed) + 1) % SPEEDS.length]) {
    this.speed = speed;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    this.playing = playing;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {number} step */
  #moveTo(step) {
    const recording = this.recording;
    if (!recording) return;
    this.target = Math.max(recording.first, Math.min(recording.last, step));
    const pictures = recording.pictures(this.target);
    if (!pictures) return void this.#catchUp();
    this.pictures = pictures;
    this.step = this.target;
    this.dispatchEvent(new Event("step"));
    if (this.playing) recording.prepareAfter(this.step);
  }

  /** Loads one target at a time, so that scrubbing across a long rollout does not ask for all of it. */
  async #catchUp() {
    if (this.#seeking) return;
    this.#seeking = true;
    const recording = this.recording;
    const error = await recording?.prepare(this.target).catch((/** @type {Error} */ failure) => failure);
    this.#seeking = false;
    if (!error || recording !== this.recording) return this.#moveTo(this.target);
    this.pause();
    this.dispatchEvent(new ErrorEvent("error", { message: error.message }));
  }
}
