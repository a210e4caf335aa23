"""What rollouts tell Prometheus. Ray exports each name with `ray_` before it."""

from ray.util.metrics import Counter, Histogram

from marsql_trainer.rewards import EpisodeScore

# Ray rebuilds a histogram's sum from the middles of its buckets. These make that of turns exact.
TURNS = [turns + 0.5 for turns in range(22)]
SECONDS = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60]


class Metrics:
    def __init__(self, job_name: str) -> None:
        self._job = {"job_name": job_name}
        keys = tuple(self._job)
        self._episodes = Counter("marsql_train_episodes", "Episodes played.", (*keys, "outcome"))
        # Neither Ray's counters nor its histograms take a negative number.
        self._gained = Counter("marsql_train_reward_gained", "Rewards above 0.", keys)
        self._lost = Counter("marsql_train_reward_lost", "Rewards below 0, as positive.", keys)
        self._turns = Histogram("marsql_train_turns", "Turns in an episode.", TURNS, keys)
        self._seconds = Histogram("marsql_train_sandbox_seconds", "A query's time.", SECONDS, keys)
        self._retries = Counter("marsql_train_sandbox_retries", "Calls made again.", keys)

    def episode(self, score: EpisodeScore) -> None:
        self._episodes.inc(1, self._job | {"outcome": score.outcome})
        self._turns.observe(score.turns, self._job)
        if score.reward:
            (self._gained if score.reward > 0 else self._lost).inc(abs(score.reward), self._job)

    def query(self, seconds: float) -> None:
        self._seconds.observe(seconds, self._job)

    def retry(self) -> None:
        self._retries.inc(1, self._job)
