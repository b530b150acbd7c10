"""Write `community/`, a synthetic gardening forum. Every member, post and vote is made up.

Run `python examples/make_community.py`. The seed is fixed, so it writes the same files each time.
"""

import csv
import json
import math
import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

HERE = Path(__file__).parent
START = datetime(2021, 1, 1)
DAYS = 5 * 365
MEMBERS, QUESTIONS = 260, 720
# Regulars who fall silent some months before the end.
DEPARTING = (21, 43, 72, 95)
WORDS = json.loads((HERE / "community_words.json").read_text(encoding="utf-8"))

dice = random.Random(7)


@dataclass
class Member:
    id: str
    language: str
    joined: float
    leaves: float
    energy: float
    plants: list[str]

    def zeal(self, day: float) -> float:
        """How keen the member is that day: warming up at first, fading before they leave."""
        if not self.joined <= day < self.leaves:
            return 0.0
        warm = min(1, 0.3 + (day - self.joined) / 300)
        return self.energy * warm * min(1, 0.4 + (self.leaves - day) / 150)


def make_member(number: int) -> Member:
    language = "zh" if number % 8 == 0 else "en"
    joined = 0 if number <= 16 else DAYS * dice.random() ** 0.85
    regular = dice.random() < 0.25
    stay = 200 + dice.expovariate(1 / 800) if regular else 30 + dice.expovariate(1 / 120)
    energy = dice.lognormvariate(1.3 if regular else 0, 0.7)
    if number in DEPARTING:
        joined, stay, energy = DAYS - 800 - number, 640 + number / 1.4, 12
    plants = dice.sample(list(WORDS[language]["plants"]), 2)
    return Member(f"m{number:03}", language, joined, joined + stay, energy, plants)


def someone(members: list[Member], day: float, power: float, plant: str = "") -> Member | None:
    """A member who is around. The higher `power`, the more the keen ones are favoured."""
    weights = [m.zeal(day) ** power * (7 if plant in m.plants else 1) for m in members]
    return dice.choices(members, weights)[0] if any(weights) else None


def in_fashion(entries: dict[str, dict], day: float) -> str:
    """One of the entries. Those with a `trend` gain or lose favour in the last year or so."""
    shift = math.tanh((day - DAYS + 330) / 90) / 4
    weights = [math.exp(entry.get("trend", 0) * shift) for entry in entries.values()]
    return dice.choices(list(entries), weights)[0]


def sentence(templates: list[str], slots: dict[str, list[str]]) -> str:
    text = dice.choice(templates).format_map({key: dice.choice(slots[key]) for key in slots})
    return text[0].upper() + text[1:]


def stamp(day: float) -> str:
    return (START + timedelta(days=day)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Forum:
    def __init__(self) -> None:
        self.members = [make_member(number) for number in range(1, MEMBERS + 1)]
        self.posts: list[list[str]] = []
        self.events = [[member.id, "join", "", "", stamp(member.joined)] for member in self.members]

    def thread(self, day: float) -> None:
        asker = someone(self.members, day, 0.4)
        words = WORDS[asker.language]
        plant = in_fashion(words["plants"], day)
        plant = dice.choice(asker.plants) if dice.random() < 0.55 else plant
        topic = in_fashion(words["topics"], day)
        about = words["topics"][topic]
        slots = {
            **words["slots"],
            "plant": dice.sample(words["plants"][plant]["names"], 1),
            "thing": dice.sample(about["things"], 1),
            "place": [in_fashion(words["places"], day)],
        }
        parts = [words["openings"], about["details"], *[words["closings"]][: dice.randint(0, 1)]]
        body = words["space"].join(sentence(part, slots) for part in parts)
        tags = [plant, dice.choice([topic, topic, about.get("also_called", topic)])]
        if dice.random() < 0.12:
            tags.pop(dice.randrange(2))
        place_tag = words["places"][slots["place"][0]].get("tag")
        tags += [place_tag] if place_tag and dice.random() < 0.8 else []
        question = self.post(asker, day, "", sentence(about["titles"], slots), body, tags)

        helpers = [m for m in self.members if m.language == asker.language and m is not asker]
        for rank in range(dice.choices([0, 1, 2, 3], [12, 58, 24, 6])[0]):
            day += dice.expovariate(1.2)
            helper = someone(helpers, day, 1.3, plant)
            if helper is None or day >= DAYS:
                return
            helpers.remove(helper)
            parts = [about["advice"], words["reassurances"]]
            body = words["space"].join(sentence(part, slots) for part in parts)
            answer = self.post(helper, day, question, "", body, [])
            if rank == 0 and dice.random() < 0.5:
                self.event(asker.id, "accept", answer, helper, day)

    def post(
        self, author: Member, day: float, parent: str, title: str, body: str, tags: list[str]
    ) -> str:
        post = str(len(self.posts) + 1)
        self.posts.append([post, parent, author.id, stamp(day), title, body, ",".join(tags)])
        for _ in range(int(dice.expovariate(1.6 / author.energy**0.3))):
            self.event("", "vote_up" if dice.random() < 0.93 else "vote_down", post, author, day)
        for _ in range(int(dice.expovariate(0.85))):
            reader = someone(self.members, day, 1)
            self.event(reader.id, "comment", post, author, day)
        return post

    def event(self, user: str, kind: str, post: str, other: Member, after: float) -> None:
        day = after + dice.expovariate(0.7)
        if day < DAYS:
            self.events.append([user, kind, post, other.id, stamp(day)])

    def names(self) -> list[list[str]]:
        names = []
        for member in self.members:
            first, second = WORDS[member.language]["names"]
            name = WORDS[member.language]["space"].join(map(dice.choice, (first, second)))
            names.append([member.id, f"{name} {int(member.id[1:])}"])
        return names


def write(name: str, header: str, rows: list[list[str]]) -> None:
    with (HERE / "community" / name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def main() -> None:
    forum = Forum()
    # The forum grows, and is busiest in early summer.
    busy = [(1 + 2 * day / DAYS) * (3 + math.sin((day - 60) / 58.1)) for day in range(DAYS)]
    for day in sorted(d + dice.random() for d in dice.choices(range(DAYS), busy, k=QUESTIONS)):
        forum.thread(day)
    write("posts.csv", "id parent author created title body tags", forum.posts)
    write("events.csv", "user kind post other time", sorted(forum.events, key=lambda e: e[-1]))
    write("names.csv", "user name", forum.names())


if __name__ == "__main__":
    main()
