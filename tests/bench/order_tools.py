"""The `tools` workload: a question whose answer takes two calls, the second with the result of the first."""

import time

MODEL = "ibm-granite/granite-4.0-350m"
PROMPTS = 2
GROUP_SIZE = 8
MAX_TOKENS = 256
MAX_TURNS = 4
TOOL_SECONDS = 0.05
CITIES = ["Lisbon", "Osaka", "Nairobi", "Quito", "Tallinn", "Perth", "Halifax"]


def find_customer(order_id: int) -> str:
    """Finds the id of the customer who placed an order.

    Args:
        order_id: The order's number.
    """
    time.sleep(TOOL_SECONDS)
    return f"customer_id: {int(order_id) * 37 % 900 + 100}"


def find_city(customer_id: int) -> str:
    """Finds the city where a customer lives.

    Args:
        customer_id: The customer's id, from find_customer.
    """
    time.sleep(TOOL_SECONDS)
    return CITIES[int(customer_id) % len(CITIES)]


def rows(steps: int) -> list[dict[str, object]]:
    question = "Find the customer who placed order {}, and then the city where that customer lives."
    return [{"prompt": [{"role": "user", "content": question.format(4100 + row)}]} for row in range(PROMPTS * steps)]
