"""An environment and a reward, as TRL takes them. The answer needs two dependent tool calls."""

from __future__ import annotations

import random
from typing import Any

CITIES = ["Lisbon", "Osaka", "Nairobi", "Quito", "Tallinn", "Perth", "Halifax", "Bergen", "Pune", "Denver"]
QUESTIONS = [
    "Look up order {}. In which city does its customer live?",
    "Get order {}, and tell me the buyer's city.",
    "Check order {} and find the city to deliver it to.",
    "Look up order {}, and then its customer. Where do they live?",
]


class Shop:
    """Its public methods, apart from `reset`, are the model's tools."""

    def reset(self, **_row: object) -> str:
        """Returns the question. Cohort seeds `random` first, so the samples of a group get the same one."""
        self.order_id = random.randint(1000, 9999)
        self.customer_id = random.randint(100, 999)
        self.city = random.choice(CITIES)
        self.found_customer = False
        return random.choice(QUESTIONS).format(self.order_id)

    def get_order(self, order_id: int) -> str:
        """Looks up an order, which has the id of its customer.

        Args:
            order_id: The order's id.
        """
        if int(order_id) != self.order_id:
            raise ValueError("There is no such order.")
        return f"customer_id: {self.customer_id}"

    def get_customer(self, customer_id: int) -> str:
        """Looks up a customer, whose record has a city.

        Args:
            customer_id: The customer's id, from get_order.
        """
        if int(customer_id) != self.customer_id:
            raise ValueError("There is no such customer.")
        self.found_customer = True
        return f"city: {self.city}"


def names_the_city(completions: list[list[dict[str, Any]]], environments: list[Shop], **_: object) -> list[float]:
    """1 if the model looked the customer up, and then named the city in its own reply."""
    replies = [messages[-1]["content"] if messages[-1]["role"] == "assistant" else "" for messages in completions]
    return [float(shop.found_customer and shop.city in replies[index]) for index, shop in enumerate(environments)]
