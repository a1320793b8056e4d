"""Models' list prices, in US dollars for a million tokens."""

from functools import cache

from crows_shared.protocol.calls import Models, Price

OWN_RATES = {"jev-": Price(0.042, 0, 0.042, 0.042), "mock": Price()}
"""By how a model's name starts. genai-prices has the others."""


def price(model: str) -> Price:
    """What to hold against a limit on money. A model whose price is not known counts as free."""
    return rates(model) or Price()


def usual_cost(models: Models | None, tokens: int) -> float | None:
    """Of work on the brain, a third of which is taken to be output. None if it is free, or not priced."""
    return models.price.of(tokens - tokens // 3, tokens // 3) or None if models else None


def about_dollars(models: Models | None, tokens: int) -> str:
    """To follow a count of tokens."""
    cost = usual_cost(models, tokens)
    return "" if cost is None else " (under $0.01)" if cost < 0.005 else f" (about ${cost:,.2f})"


@cache
def rates(model: str) -> Price | None:
    """The first look-up imports genai-prices, which takes long enough to stall a running flock."""
    for start, own in OWN_RATES.items():
        if model.startswith(start):
            return own
    from genai_prices import Usage, calc_price

    def rate(**tokens: int) -> float:
        # One token's price, since a million would reach the tier that is meant for one long prompt.
        call = calc_price(Usage(**tokens), model, provider_id="openrouter" if "/" in model else None)
        return float(call.total_price * 10**6)

    try:
        return Price(
            rate(input_tokens=1),
            rate(output_tokens=1),
            rate(input_tokens=1, cache_read_tokens=1),
            rate(input_tokens=1, cache_write_tokens=1),
        )
    except LookupError:
        return None
