"""The experiments, in the order of their page."""

from . import brake, camera, cue, recordings, sides, tree

STUDIES = {
    "camera": camera.STUDY,
    "sides": sides.STUDY,
    "recordings": recordings.STUDY,
    "tree": tree.STUDY,
    "cue": cue.STUDY,
    "brake": brake.STUDY,
}
