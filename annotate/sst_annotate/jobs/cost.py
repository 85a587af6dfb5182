"""Prices and budgets, in exact arithmetic."""

from fractions import Fraction

from sst_toolkit.errors import SstError


def affordable(judgements: int | None, price: float | None, max_cost: float | None) -> int | None:
    """The most judgements to ask for, within both limits. None stands for no limit."""
    if any(not 0 <= amount < 1e12 for amount in (price, max_cost) if amount is not None):
        raise SstError("a price or cost must be a number from 0 up", hint="Check --price and --max-cost.")
    if max_cost is None:
        return judgements
    if not price:
        raise SstError("a limit on the cost needs the price of a judgement", hint="Add --price.")
    within_cost = Fraction(str(max_cost)) // Fraction(str(price))
    return within_cost if judgements is None else min(judgements, within_cost)


def cost_of(judgements: int | None, price: float | None) -> float | None:
    return None if price is None or judgements is None else float(Fraction(str(price)) * judgements)
