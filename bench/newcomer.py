"""A scripted newcomer to the live page. It reads the page's words, looks at its picture, and presses keys."""

import time
from collections import deque
from collections.abc import Callable

from playwright.sync_api import Page

REACTION_S = 0.2
READING_WORDS_PER_S = 4
GLANCE_MS = 30
STEERING_PER_OFFSET = 1.5
CLOSE_ENOUGH = 0.08
DRIFTING = 0.3
LONGEST_WATCH_S = 10
CORRECTION_S = 1.5

# The offset is that of the grey road's middle, some way up the picture: -1 at the left edge, and 1 at the right.
LOOK = """() => {
    const canvas = document.querySelector("canvas");
    const { data } = canvas.getContext("2d").getImageData(0, Math.round(0.49 * canvas.height), canvas.width, 1);
    const road = [...Array(canvas.width).keys()].filter((x) => {
        const colour = data.slice(4 * x, 4 * x + 3);
        return Math.max(...colour) < 140 && Math.max(...colour) - Math.min(...colour) < 28;
    });
    const text = (selector) => document.querySelector(selector)?.textContent ?? "";
    return {
        offset: road.length > 8 ? (road[0] + road.at(-1)) / canvas.width - 1 : null,
        steering: document.querySelector(".dimension input[type=number]").valueAsNumber,
        situation: text("#situation b"),
        driven: parseInt(text(".panel .badge:not([hidden])")) || 0,
        advice: text(".first-steps:not([hidden]) p"),
        key: text(".first-steps button.primary:not([hidden], :disabled) kbd"),
    };
}"""


class Newcomer:
    def __init__(self, page: Page, patience_s: float, hasty: bool = False) -> None:
        """A hasty one takes no time to read or watch, and keeps the first second that it drives."""
        self.page = page
        self.deadline_s = time.monotonic() + patience_s
        self.hasty = hasty
        self.driven_s = 0
        self.offsets = deque([(0.0, 0.0)])
        self.arrow = self.situation = self.advice = self.key = ""
        self.steering = 0.0
        self.interruptions = 0  # times that the robot stopped under its hands
        page.wait_for_selector("canvas")

    @property
    def wanted(self) -> float:
        return max(-1.0, min(1.0, STEERING_PER_OFFSET * self.offsets[0][1]))

    @property
    def has_had_enough(self) -> bool:
        return self.hasty and self.driven_s > 0

    def look(self) -> None:
        """It acts on the picture of one reaction time ago."""
        self.page.wait_for_timeout(GLANCE_MS)
        seen, now_s = self.page.evaluate(LOOK), time.monotonic()
        if now_s > self.deadline_s:
            raise TimeoutError(f"the newcomer is stuck at: {self.situation}. {self.advice}")
        self.situation, self.advice, self.key = seen["situation"], seen["advice"], seen["key"].lower()
        self.steering, self.driven_s = seen["steering"], seen["driven"]
        if seen["offset"] is not None:
            self.offsets.append((now_s, seen["offset"]))
        while len(self.offsets) > 1 and self.offsets[1][0] <= now_s - REACTION_S:
            self.offsets.popleft()

    def hold_arrow(self, arrow: str) -> None:
        if self.arrow not in ("", arrow):
            self.page.keyboard.up(self.arrow)
        if arrow not in ("", self.arrow):
            self.page.keyboard.down(arrow)
        self.arrow = arrow

    def drive(self, done: Callable[[], bool]) -> None:
        """Holds Space and steers, until it is done or the page no longer says that it drives."""
        self.page.keyboard.down("Space")
        driving, pressed_s = False, time.monotonic()
        while not done():
            self.look()
            if self.situation != "You are driving" and (driving or time.monotonic() > pressed_s + 2):
                self.interruptions += not self.situation.startswith("It ")
                break
            driving |= self.situation == "You are driving"
            wanted = self.wanted
            short = abs(wanted) > CLOSE_ENOUGH and (wanted - self.steering) * wanted > 0
            self.hold_arrow(("ArrowRight" if wanted > 0 else "ArrowLeft") if short else "")
        self.hold_arrow("")
        self.page.keyboard.up("Space")

    def watch_and_correct(self) -> None:
        since_s = time.monotonic()
        while "is driving" in self.situation and abs(self.wanted - self.steering) < DRIFTING:
            self.look()
            if time.monotonic() > since_s + LONGEST_WATCH_S or self.hasty:
                break
        until_s = time.monotonic() + CORRECTION_S
        self.drive(lambda: time.monotonic() > until_s)

    def follow_the_guide(self) -> None:
        """Does what the strip at the top says, until it says that this was all."""
        read = {""}
        while not self.advice.startswith("That is the whole loop"):
            self.look()
            if self.advice not in read:
                read.add(self.advice)
                if not self.hasty and "is driving" not in self.situation:
                    self.page.wait_for_timeout(1000 * len(self.advice.split()) / READING_WORDS_PER_S)
            elif self.key or self.has_had_enough:
                self.page.keyboard.press("k" if self.has_had_enough else self.key)
                self.page.wait_for_timeout(1000 * REACTION_S)
            elif self.advice.startswith("Drive for"):
                self.drive(lambda: self.has_had_enough or not self.advice.startswith("Drive for"))
            elif self.advice.startswith("When it drifts"):
                self.watch_and_correct()

    def start_afresh(self) -> None:
        """Discards the demonstration under way, and starts another."""
        self.look()
        while self.situation != "Ready to record":
            self.page.keyboard.press("d" if self.situation == "Ready" else "x")
            self.page.wait_for_timeout(500)
            self.look()

    def drive_a_track(self) -> bool:
        """Returns whether the page says that it succeeded."""
        self.start_afresh()
        self.offsets = deque([(0.0, 0.0)])
        while not self.situation.startswith("It "):
            self.drive(lambda: False)
        return self.situation == "It succeeded"
