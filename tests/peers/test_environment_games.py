"""Text games, compared with the same games played through their own libraries."""

import random

import pytest
from environment_peer import FIXTURES, Source, content, opening, refusal, saying


def test_the_builtin_game_can_be_won_by_bisection():
    secrets = set()
    with Source(type="builtin", name="guess") as source:
        assert source.description["reward_name"] == "guess"
        for seed in range(60):
            source.do(opening(seed))
            assert "one number" in content(source.do(saying("no idea")))
            assert content(source.do(saying("9" * 30))).startswith("Lower")
            low, high = 1, 10
            while not (reply := source.do(saying(f"Not 0, but {(guess := (low + high) // 2)}.")))["done"]:
                low, high = (guess + 1, high) if content(reply).startswith("Higher") else (low, guess - 1)
                assert low <= high
                assert reply["reward"] == 0
            assert reply["reward"] == 1
            secrets.add(guess)
    assert secrets == set(range(1, 11))


def test_gymnasium():
    import gymnasium

    env = gymnasium.make("FrozenLake-v1")
    with Source(type="gym", id="FrozenLake-v1") as source:
        assert source.do(opening(5))["text"] == str(env.reset(seed=5)[0])
        assert content(source.do(saying("7"))) == "Reply with one number from 0 to 3."
        done = False
        while not done:
            observation, reward, terminated, truncated, _ = env.step(2)
            done = terminated or truncated
            reply = source.do(saying("I choose 2."))
            assert (content(reply), reply["reward"], reply["done"]) == (str(observation), reward, done)


def test_gem_episodes_do_not_disturb_each_other():
    import gem

    name, seeds, action = "game:GuessTheNumber-v0-easy", [1, 2, 1], r"\boxed{5}"
    with Source(type="gym", id=name) as source:
        starts = source.together(*map(opening, seeds))
        replies = source.together(*[saying(action)] * len(seeds))
    env = gem.make(name)
    for seed, start, reply in zip(seeds, starts, replies, strict=True):
        observation, info = env.reset(seed)
        assert start["text"] == observation + info["suffix"]
        observation, reward, terminated, _, info = env.step(action)
        assert (content(reply), reply["reward"], reply["done"]) == (
            f"{observation}\n{info['suffix']}",
            reward,
            terminated,
        )


def test_textarena():
    import textarena

    with Source(type="gym", id="GuessTheNumber-v0") as source:
        for seed in (1, 2):
            env = textarena.make("GuessTheNumber-v0")
            env.reset(num_players=1, seed=seed)
            texts, done = [source.do(opening(seed))["text"]], False
            while not done:
                action = f"[{len(texts)}]"
                done, _ = env.step(action)
                reply = source.do(saying(action))
                texts.append(content(reply))
                assert reply["done"] == done
            assert "".join(texts).replace("\n", "") == env.get_observation()[1].replace("\n", "")
            assert source.finish() == env.close()[0][0]


def test_old_gym(tmp_path):
    word = str(random.Random(3).random())
    with Source(type="gym", file=FIXTURES / "old_gym.py", factory="Parrot", working_folder=tmp_path) as source:
        source.do(opening())
        assert "step returned the reward inf" in source.do(saying("inf"))["failure"]
        (tmp_path / "closed").unlink()
        assert source.do(opening(3)) == {"text": word, "tools": None}
        messages = [{"role": "user", "content": f"you said {word}"}]
        assert source.do(saying(word)) == {"messages": messages, "reward": float(word), "done": True}
    assert (tmp_path / "closed").exists()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [({"type": "gym", "id": "Pendulum-v1"}, "action space"), ({"type": "builtin", "name": "chess"}, '"guess"')],
)
def test_refusals(settings, problem):
    assert problem in refusal(**settings)
