"""The heads as PyTorch modules, with a policy file's weights. docs/heads.md has the formulas.

A head is called for an action, and has a `loss`."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .torch_parts import File, Module


def pick(logits: Tensor, cutoff: float) -> Any:
    chances = logits.softmax(-1)
    return torch.multinomial(chances * (chances >= cutoff * chances.max()), 1)


class Gaussian(Module):
    samples = False

    def __init__(self, file: File) -> None:
        super().__init__()
        self.layer = file.linear("head")

    def forward(self, summary: Tensor) -> Any:
        return self.layer(summary)

    def loss(self, summary: Tensor, targets: Tensor) -> Any:
        return functional.mse_loss(self.layer(summary), targets)


class Categorical(Gaussian):
    def forward(self, summary: Tensor) -> Any:
        return self.layer(summary).argmax(1)

    def loss(self, summary: Tensor, targets: Tensor) -> Any:
        return functional.cross_entropy(self.layer(summary), targets)


class Mixture(Module):
    samples = True

    def __init__(self, file: File) -> None:
        super().__init__()
        self.choice, self.means, self.spreads = (file.linear(f"head.{role}") for role in ("choice", "means", "spreads"))
        self.count, self.cutoff = (file.learner["sampling"][key] for key in ("components", "cutoff"))

    def forward(self, summary: Tensor) -> Any:
        return self.means(summary).view(self.count, -1)[pick(self.choice(summary)[0], self.cutoff)]

    def loss(self, summary: Tensor, targets: Tensor) -> Any:
        shape = len(summary), self.count, -1
        widening = self.spreads(summary).tanh().view(shape) + 1
        scores = (self.means(summary).view(shape) - targets[:, None]) / (0.2 * widening.exp())
        shares = self.choice(summary).log_softmax(1) - (widening + scores.square() / 2).sum(2)
        return -shares.logsumexp(1).mean() / targets.shape[1]


class Conditioned(Module):
    def __init__(self, file: File, name: str) -> None:
        super().__init__()
        self.context, self.first, self.second, self.last = (file.linear(f"{name}.{i}") for i in ("context", 0, 1, 2))

    def forward(self, context: Tensor, inputs: Tensor) -> Any:
        return self.last(self.second((self.first(inputs) + context).tanh()).tanh())


class Latent(Module):
    samples = True

    def __init__(self, file: File) -> None:
        super().__init__()
        self.recogniser, self.decoder = Conditioned(file, "head.recogniser"), Conditioned(file, "head.decoder")
        self.size = file.learner["sampling"]["size"]

    def forward(self, summary: Tensor) -> Any:
        decoding, recognising = self.decoder.context(summary), self.recogniser.context(summary)
        latent = torch.randn(1, self.size)
        for _ in range(4):
            latent = self.recogniser(recognising, self.decoder(decoding, latent))[:, : self.size]
        return self.decoder(decoding, latent)

    def loss(self, summary: Tensor, targets: Tensor) -> Any:
        means, log_spreads = self.recogniser(self.recogniser.context(summary), targets).chunk(2, 1)
        spreads = log_spreads.exp()
        plans = self.decoder(self.decoder.context(summary), means + spreads * torch.randn_like(means))
        divergence = ((means.square() + spreads.square() - 1) / 2 - log_spreads).sum()
        return functional.mse_loss(plans, targets) + 2 * 0.15**2 / targets.numel() * divergence


class Diffusion(Module):
    samples = True
    draws = 4

    def __init__(self, file: File) -> None:
        super().__init__()
        self.denoiser, self.steps = Conditioned(file, "head.denoiser"), file.learner["sampling"]["steps"]
        clean = torch.tensor([0, *((self.steps + 2 * n) / (3 * self.steps) for n in range(1, self.steps + 1))])
        self.places, self.clean, strides = torch.eye(self.steps), clean[:-1, None], clean.diff() / (1 - clean[:-1])
        self.gains = 5 * self.clean / (1.1 - self.clean)
        self.schedule = list(zip(self.gains.ravel().tolist(), self.places[:, None], strides.tolist(), strict=True))

    def forward(self, summary: Tensor) -> Any:
        context, blend = self.denoiser.context(summary), torch.randn(1, self.denoiser.last.out_features)
        for gain, place, stride in self.schedule:
            blend = blend.lerp(self.denoiser(context, torch.cat([gain * blend, place], 1)), stride)
        return blend

    def loss(self, summary: Tensor, targets: Tensor) -> Any:
        targets = targets.expand(self.draws, -1, -1)
        steps = torch.randint(self.steps, targets.shape[:2])
        blends = torch.randn(targets.shape).lerp(targets, self.clean[steps])
        inputs = torch.cat([self.gains[steps] * blends, self.places[steps]], 2)
        return functional.mse_loss(self.denoiser(self.denoiser.context(summary), inputs), targets)


class Autoregressive(Module):
    samples = True

    def __init__(self, file: File) -> None:
        super().__init__()
        self.context, self.cutoff = file.linear("head.context"), file.learner["sampling"]["cutoff"]
        values, bins = file.tensors["head.bins.bias"].shape
        self.effects = nn.Parameter(file.tensors["head.effects"].clone())
        self.weight = nn.Parameter(file.tensors["head.bins.weight"].view(values, -1, bins).clone())
        self.bias = nn.Parameter(file.tensors["head.bins.bias"][:, None].clone())
        self.places, self.bin_width = torch.arange(float(bins)), 8 / (bins - 1)

    def forward(self, summary: Tensor) -> Any:
        sums, plan = self.context(summary), []
        for weight, bias, effect in zip(self.weight, self.bias, self.effects, strict=True):
            logits = torch.addmm(bias, sums.relu(), weight)[0]
            place = pick(logits, self.cutoff)
            for _ in range(2):
                place = (logits - (self.places - place).square() / (2 * 2.5**2)).softmax(0) @ self.places
            plan.append((place * self.bin_width - 4).sinh())
            sums = sums + plan[-1] * effect
        return torch.stack(plan)[None]

    def loss(self, summary: Tensor, targets: Tensor) -> Any:
        values = targets.T[:, :, None]
        added = values * self.effects[:, None]
        logits = torch.baddbmm(self.bias, (self.context(summary) + added.cumsum(0) - added).relu(), self.weight)
        places = (values.asinh().clip(-4, 4) + 4) / self.bin_width
        bells = ((self.places - places).square() / (-2 * 1.5**2)).clip(min=-30).softmax(2)
        return functional.cross_entropy(logits.flatten(0, 1), bells.flatten(0, 1))


def load_head(file: File) -> Any:
    heads = Gaussian, Categorical, Mixture, Latent, Diffusion, Autoregressive
    return {head.__name__.lower(): head for head in heads}[file.architecture["head"]](file)
