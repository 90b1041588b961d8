"""The tools that every framework's agent gets."""

import os

URL = os.environ["STAND_IN_URL"]


def find_order(order: int) -> str:
    """Look an order up."""
    return f"order {order} is paid"


def track_parcel(order: int) -> str:
    """Say where an order's parcel is."""
    return f"parcel {order} is in Gdańsk"


def delete_account(order: int) -> str:
    """Delete the account that made an order."""
    return "deleted"


TOOLS = (find_order, track_parcel, delete_account)
