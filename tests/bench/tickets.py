"""Prints a CSV file of 150 support messages, put together from phrases, each with a category and an urgency."""

import csv
import itertools
import random
import sys

PROBLEMS = {
    "billing": ["I was charged twice for my {}", "The invoice for my {} is wrong", "I want my money back for the {}"],
    "shipping": [
        "My {} has not arrived",
        "The courier left my {} at the wrong house",
        "Tracking shows no {} on its way",
    ],
    "defect": ["My {} will not turn on", "The {} makes a rattling noise", "There is a crack in my new {}"],
    "account": [
        "I cannot log in to register my {}",
        "The password for my {} app fails",
        "Unlink my profile from the {}",
    ],
}
URGENCIES = {
    "high": ["I need this fixed today.", "Please hurry!", "This cannot wait.", "Call me right away."],
    "low": ["No rush.", "Any time next month is fine.", "Just so you know.", "Reply when you can."],
}
PRODUCTS = ["kettle", "router", "camera", "printer", "speaker", "lamp", "blender", "watch"]


def main() -> None:
    rows = [
        (f"{problem.format(product)}. {ending}", category, urgency)
        for category, urgency, product in itertools.product(PROBLEMS, URGENCIES, PRODUCTS)
        for problem, ending in itertools.product(PROBLEMS[category], URGENCIES[urgency])
    ]
    csv.writer(sys.stdout).writerows([("message", "category", "urgency"), *random.Random(0).sample(rows, 150)])


if __name__ == "__main__":
    main()
