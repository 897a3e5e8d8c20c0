/**
 * The answer that the expert is giving to the state on screen. Controls aim, set and commit; what that means for a
 * single state, a key frame or a drive is decided here. Sends `change`, and `notice` with a `detail` to tell the expert.
 */
/** @import { Playback } from "../../shared/player/playback.js" */
/** @import { Changes } from "../controls/control.js" */
/** @import { Attention } from "./attention.js" */
/** @import { Ledger } from "./ledger.js" */
/** @import { Item, Queue } from "./queue.js" */
/** @import { ActionSpace } from "./space.js" */
import { Drive, Stretch } from "./stretch.js";

const OWN_STRETCH_S = 2;
const KEY_FRAME_HOP_S = 0.25;
const RUN_IN_S = 0.75;
const DRIVE_SPEED = 0.5;

/** @typedef {{ values?: number[], stretch?: Stretch }} Draft what comes back when a state is shown again */

export class Answer extends EventTarget {
  /** @type {Item | null} null while there is none, or its clip is loading */ item = null;
  /** @type {Drive | null} */ drive = null;
  revealed = false;
  /** @type {number[]} */ #values = [];
  /** @type {Changes | null} where a pointer or stick points. It stays from one state to the next, as the hand does. */
  #aim = null;
  #driveTimer = 0;
  #queue;
  #ledger;
  #attention;

  /** @param {{ space: ActionSpace, playback: Playback, queue: Queue, ledger: Ledger, attention: Attention }} parts */
  constructor({ space, playback, queue, ledger, attention }) {
    super();
    this.space = space;
    this.playback = playback;
    this.#queue = queue;
    this.#ledger = ledger;
    this.#attention = attention;
    queue.addEventListener("change", () => this.#follow());
    playback.addEventListener("step", () => this.#onStep());
    playback.addEventListener("change", () => this.#onPlaying());
  }

  get stretch() {
    return this.item?.draft?.stretch;
  }

  /** What the controls show, and what a commit gives. */
  get values() {
    return Object.assign([...this.#values], this.#aim);
  }

  /** Whether the step on screen is one to label, and not the lead-up. */
  get onState() {
    return this.item !== null && this.playback.step >= this.item.step;
  }

  /** The policy's action at the step on screen, if the expert asked for it. */
  get policy() {
    return this.revealed ? (this.playback.recording?.row("action", this.playback.step) ?? null) : null;
  }

  get pose() {
    const { recording, step } = this.playback;
    return recording && this.space.pose(recording, step);
  }

  /** @param {Changes | null} changes to preview */
  aim(changes) {
    this.#aim = changes;
    this.#changed();
  }

  /**
   * Moves the controls. In a stretch that makes a key frame.
   * @param {Changes} changes
   */
  set(changes) {
    if (!this.item) return;
    const values = Object.assign(this.values, changes);
    this.#aim = null;
    if (!this.drive && !this.onState) this.#attention.noteShown();
    if (!this.drive) this.playback.seek(Math.max(this.playback.target, this.item.step));
    this.#values = values;
    if (!this.drive) this.#keep(this.item, this.playback.target);
    this.#changed();
  }

  /**
   * The gesture that labels a state, or sets a key frame and hops on. During the lead-up it only goes to the state.
   * @param {Changes} [changes]
   */
  commit(changes = {}) {
    const { item, playback, stretch } = this;
    if (this.drive) return this.set(changes);
    const values = Object.assign(this.values, changes);
    if (!item || !this.#attention.deliberate) return;
    if (!this.onState) return this.#goTo(item.step);
    if (values.some(Number.isNaN)) return;
    this.#values = values;
    this.#keep(item, playback.step);
    const hop = Math.ceil(KEY_FRAME_HOP_S * this.#queue.task.settings.fps);
    if (stretch) this.#goTo(playback.step + hop);
    else this.#label(item, [item.step]);
  }

  /** Labels the stretch. */
  save() {
    const { item, stretch } = this;
    if (item && stretch?.keys.size && !this.drive) this.#label(item, stretch.steps);
  }

  /** @param {string} reason */
  skip(reason) {
    const item = this.#queue.current;
    if (!item || !(this.item || item.failure) || !this.#attention.deliberate) return;
    item.seconds += this.#attention.takeSeconds();
    this.#record(() => this.#ledger.skip(item, reason));
  }

  undo() {
    this.#record(() => this.#ledger.undo());
  }

  toggleReveal() {
    this.revealed = !this.revealed && this.item !== null;
    this.#noteRevealed();
    this.#changed();
  }

  removeKeyFrame() {
    if (!this.drive && this.stretch?.keys.delete(this.playback.step)) this.#onStep();
  }

  /** Widens a single state to the steps that follow it, or narrows it again. */
  async toggleStretch() {
    const { item, stretch } = this;
    if (!item || item.steps > 1) return;
    this.#endDrive();
    const { fps, loop } = this.#queue.task.settings;
    const steps = stretch ? 1 : Math.max(2, loop.stretch, Math.min(200, Math.round(OWN_STRETCH_S * fps)));
    const recording = await this.#queue.loadClip(item, steps).catch((error) => this.#notice(error.message));
    if (!recording || this.item !== item || this.stretch !== stretch) return;
    if (!stretch && recording.last === item.step) return this.#notice("The rollout ends at this state.");
    item.recording?.trim();
    item.recording = recording;
    item.draft = stretch ? {} : { stretch: new Stretch(this.space.dimensions, item.step, recording.last) };
    this.#open(item);
  }

  /** Plays the stretch slowly, after a run-in, and records the controls. */
  async toggleDrive() {
    if (this.drive) return this.#endDrive();
    if (!this.stretch) await this.toggleStretch();
    const { stretch, playback } = this;
    if (!stretch || !playback.recording || this.drive) return;
    const { fps, labeling } = this.#queue.task.settings;
    if (playback.speed === 1) playback.setSpeed(DRIVE_SPEED);
    playback.seek(stretch.first - Math.round(RUN_IN_S * fps));
    playback.play();
    this.#values = this.space.start(playback.recording, playback.target, this.#values);
    this.drive = new Drive(stretch.first, 1000 * labeling.reaction_seconds, this.values);
    this.#onStep();
  }

  #follow() {
    const next = this.#queue.current;
    if (next && next === this.item) return;
    this.#endDrive();
    const seconds = this.#attention.takeSeconds();
    const left = this.item;
    this.item = null;
    this.revealed = false;
    if (next?.recording) this.#open(next);
    else this.playback.open(null, 0);
    if (left) left.seconds += seconds;
    left?.recording?.trim(left.step);
    this.#attention.noteShown();
    this.#changed();
  }

  /** @param {Item} item whose clip is loaded */
  #open(item) {
    const { recording } = item;
    if (!recording) return;
    if (item.steps > 1) item.draft ??= { stretch: new Stretch(this.space.dimensions, item.step, recording.last) };
    this.item = item;
    this.space.fit(recording, item.step);
    this.#values = item.draft?.values ?? this.space.start(recording, item.step, this.#values);
    this.playback.open(recording, item.step);
    this.#noteRevealed();
  }

  /** @param {number} step */
  #goTo(step) {
    this.playback.seek(step);
    this.#attention.noteShown();
  }

  /**
   * @param {Item} item
   * @param {number} step
   */
  #keep(item, step) {
    const stretch = item.draft?.stretch;
    if (!stretch) return void (item.draft = { values: this.#values });
    stretch.keys.set(step, this.#values);
    item.pinned = true;
  }

  #onStep() {
    const { recording, step } = this.playback;
    const { stretch, drive } = this;
    if (drive && this.playback.target === step) drive.show(step, performance.now());
    if (drive) this.#attention.noteInput();
    else if (stretch && recording)
      this.#values = stretch.valueAt(step) ?? this.space.start(recording, step, this.#values);
    this.#changed();
  }

  /** A drive ends one reaction time after playback does, so that the last steps get their answers too. */
  #onPlaying() {
    if (this.drive && !this.playback.playing) {
      const ended = this.playback.step === this.stretch?.last;
      const reactionMs = Math.ceil(1000 * this.#queue.task.settings.labeling.reaction_seconds) + 1;
      if (!ended) return this.#endDrive();
      this.#driveTimer = setTimeout(() => this.#endDrive(), reactionMs);
    }
    this.#changed();
  }

  #endDrive() {
    const { drive, stretch, item } = this;
    if (!drive || !stretch || !item) return;
    clearTimeout(this.#driveTimer);
    drive.hold(this.values, performance.now());
    this.drive = this.#aim = null;
    this.playback.pause();
    if (drive.frames.length) stretch.trace(drive.frames);
    item.pinned ||= drive.frames.length > 0;
    this.#onStep();
  }

  /**
   * @param {Item} item
   * @param {number[]} steps
   */
  #label(item, steps) {
    item.seconds += this.#attention.takeSeconds();
    const answers = steps.map((step) => ({
      step,
      values: this.stretch?.valueAt(step) ?? this.#values,
      policy: this.playback.recording?.row("action", step) ?? [],
    }));
    this.#record(() => this.#ledger.label(item, answers));
  }

  /** @param {() => void} write to the outbox, which fails when the browser's storage is full */
  #record(write) {
    try {
      write();
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
      this.#notice(`The browser could not keep your answer: ${error.message}`);
    }
  }

  #noteRevealed() {
    const { recording } = this.playback;
    if (this.revealed && recording) this.#ledger.seen.add(recording.rollout, recording.first, recording.last);
  }

  /** @param {string} detail */
  #notice(detail) {
    this.dispatchEvent(new CustomEvent("notice", { detail }));
  }

  #changed() {
    this.drive?.hold(this.values, performance.now());
    this.dispatchEvent(new Event("change"));
  }
}
