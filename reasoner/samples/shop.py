"""A synthetic order database of five tables, with blank cells. Some of them only another table can decide."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

CUSTOMER_COUNT, EMPLOYEE_COUNT, PRODUCT_COUNT, MANAGER_COUNT = 400, 16, 120, 4
MEAN_EXTRA_ORDERS, MEAN_EXTRA_LINES = 1.2, 1.0
EXCEPTION_PROBABILITY = 0.02  # that an order goes to another city, or is not handled by the customer's representative
CITIES = {
    "France": ["Lyon", "Lille", "Nantes", "Rennes"],
    "Portugal": ["Porto", "Braga", "Faro", "Coimbra"],
    "Austria": ["Graz", "Linz", "Wels", "Villach"],
    "Finland": ["Turku", "Oulu", "Espoo", "Vaasa"],
    "Japan": ["Osaka", "Kobe", "Sendai", "Nagoya"],
}
CATEGORIES = {
    "Kitchen": ["Pans", "Knives", "Glasses"],
    "Garden": ["Seeds", "Hoses", "Shears"],
    "Office": ["Paper", "Pens", "Folders"],
    "Sports": ["Balls", "Rackets", "Helmets"],
}
SYLLABLES = ["ba", "do", "fi", "ka", "lu", "me", "no", "ri", "sa", "tu", "ve", "zo"]
# (table, column, whether only another table decides it): the number of blanks
BLANK_COUNTS = {
    ("orders", "ship_city", True): 10,
    ("orders", "handled_by", True): 10,
    ("customers", "city", True): 10,
    ("customers", "country", False): 25,
    ("orders", "ship_country", False): 35,
    ("products", "department", False): 10,
}


@dataclass(frozen=True, eq=False)
class ShopSample:
    files: dict[str, bytes]  # by file name
    blanks: pd.DataFrame  # `table`, `index` (0-based), `column`, the `expected` text, and `needs_other_table`


def generate_shop_sample(seed: int = 0, scale: float = 1.0) -> ShopSample:
    """Generate the tables. `scale` multiplies the numbers of customers, products and blanks."""
    rng = np.random.default_rng(seed)
    tables = _generate_tables(rng, int(CUSTOMER_COUNT * scale), int(PRODUCT_COUNT * scale))
    orders, blanks = tables["orders"], []
    is_only_order = ~orders["customer_id"].duplicated(keep=False).to_numpy()
    used_customers: list[int] = []  # a blank must not remove the evidence for another
    for (table, column, needs_other_table), count in BLANK_COUNTS.items():
        frame = tables[table]
        is_eligible = np.ones(len(frame), bool)
        if "customer_id" in frame:
            is_eligible &= ~frame["customer_id"].isin(used_customers).to_numpy()
        if table == "orders" and needs_other_table:  # no other order shows the customer's city or representative
            is_eligible &= is_only_order
        rows = rng.choice(np.flatnonzero(is_eligible), round(count * scale), replace=False)
        used_customers += frame["customer_id"][rows].tolist() if "customer_id" in frame else []
        blanks += [(table, row, column, frame[column][row], needs_other_table) for row in rows.tolist()]
        frame.loc[frame.index[rows], column] = ""
    files = {f"{name}.csv": frame.to_csv(index=False, lineterminator="\n").encode() for name, frame in tables.items()}
    return ShopSample(
        files, pd.DataFrame(blanks, columns=["table", "index", "column", "expected", "needs_other_table"])
    )


def _generate_tables(rng: np.random.Generator, customer_count: int, product_count: int) -> dict[str, pd.DataFrame]:
    """Return the tables as text. The keys of each count from 1."""
    country_by_city = {city: country for country, cities in CITIES.items() for city in cities}
    department_by_category = {category: name for name, categories in CATEGORIES.items() for category in categories}
    words = ["".join(syllables).title() for syllables in product(SYLLABLES, repeat=3)]
    employee_ids, customer_ids = np.arange(1, EMPLOYEE_COUNT + 1), np.arange(1, customer_count + 1)

    def add_exceptions(values: np.ndarray, choices: np.ndarray) -> np.ndarray:
        return np.where(rng.random(len(values)) < EXCEPTION_PROBABILITY, rng.choice(choices, len(values)), values)

    managers = np.where(employee_ids <= MANAGER_COUNT, 1, rng.integers(1, MANAGER_COUNT + 1, EMPLOYEE_COUNT))
    employees = {
        "employee_id": employee_ids,
        "name": rng.choice(words, EMPLOYEE_COUNT, replace=False),
        "reports_to": ["", *managers[1:]],
    }
    cities, representatives = (
        rng.choice(list(country_by_city), customer_count),
        rng.choice(employee_ids, customer_count),
    )
    customers = {
        "customer_id": customer_ids,
        "name": [f"{word} Ltd" for word in rng.choice(words, customer_count, replace=False)],
        "city": cities,
        "country": [country_by_city[city] for city in cities],
        "sales_rep": representatives,
    }
    categories = rng.choice(list(department_by_category), product_count)
    products = {
        "product_id": np.arange(1, product_count + 1),
        "name": rng.choice(words, product_count, replace=False),
        "category": categories,
        "department": [department_by_category[category] for category in categories],
        "price": rng.lognormal(3, 0.5, product_count).round(2),
    }
    buyers = rng.permutation(np.repeat(np.arange(customer_count), 1 + rng.poisson(MEAN_EXTRA_ORDERS, customer_count)))
    ship_cities = add_exceptions(cities[buyers], cities)
    orders = {
        "order_id": np.arange(1, len(buyers) + 1),
        "customer_id": customer_ids[buyers],
        "handled_by": add_exceptions(representatives[buyers], employee_ids),
        "order_date": (np.datetime64("2024-01-01") + np.sort(rng.integers(730, size=len(buyers)))).astype(str),
        "ship_city": ship_cities,
        "ship_country": [country_by_city[city] for city in ship_cities],
    }
    line_orders = np.repeat(np.arange(1, len(buyers) + 1), 1 + rng.poisson(MEAN_EXTRA_LINES, len(buyers)))
    lines = {
        "order_id": line_orders,
        "product_id": rng.integers(1, product_count + 1, len(line_orders)),
        "quantity": rng.integers(1, 50, len(line_orders)),
    }
    tables = {"customers": customers, "employees": employees, "products": products, "orders": orders}
    frames = {name: pd.DataFrame(columns) for name, columns in tables.items()}
    frames["order_lines"] = pd.DataFrame(lines).drop_duplicates(["order_id", "product_id"])
    return {name: frame.astype(str) for name, frame in frames.items()}
