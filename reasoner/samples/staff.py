"""A synthetic sheet of employee records, with blank cells and corrupted departments."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pandas as pd

EMPLOYEE_COUNT, CORRUPTED_COUNT, EMPLOYEES_PER_MANAGER = 5000, 20, 12
FUNCTIONS = ["Sales", "Support", "Finance", "Research", "Legal", "Design"]
DEPARTMENTS = [f"{function} {region}" for region in ("North", "South", "East", "West") for function in FUNCTIONS]
OFFICES = ["Lyon", "Lille", "Porto", "Graz", "Turku", "Osaka", "Leeds", "Ghent"]
DEPARTMENT_OFFICE_PROBABILITY = 0.95  # that an employee works in the department's office
BLANK_PROBABILITIES = {"Employee": 0, "Department": 0.02, "Manager": 0.02, "Office": 0.1}


@dataclass(frozen=True, eq=False)
class StaffSample:
    files: dict[str, bytes]  # by file name
    ground_truth: pd.DataFrame  # the records before blanking and corruption, indexed by employee
    corrupted_employees: list[str]  # whose department in the file is wrong


def generate_staff_sample(seed: int = 0, scale: float = 1.0) -> StaffSample:
    """Generate the sheet. `scale` multiplies the numbers of employees, departments and corrupted cells."""
    rng, row_count = np.random.default_rng(seed), int(EMPLOYEE_COUNT * scale)
    employees = np.array([f"E{index:04}" for index in range(row_count)], object)
    departments = np.array(DEPARTMENTS[: max(int(len(DEPARTMENTS) * scale), len(FUNCTIONS))])

    # The first employees are the managers. Each leads one group, and manager i heads department i if that exists.
    manager_count = row_count // EMPLOYEES_PER_MANAGER
    group = np.append(np.arange(manager_count), rng.integers(manager_count, size=row_count - manager_count))
    department = np.append(np.arange(len(departments)), rng.integers(len(departments), size=manager_count))[group]
    manager = np.where(np.arange(row_count) < manager_count, department, group)
    is_relocated = rng.random(row_count) >= DEPARTMENT_OFFICE_PROBABILITY
    office_offset = np.where(is_relocated, rng.integers(1, len(OFFICES), size=row_count), 0)
    ground_truth = pd.DataFrame(
        {
            "Employee": employees,
            "Department": departments[department],
            "Manager": pd.Series(employees[manager]).mask(manager == np.arange(row_count)),
            "Office": np.array(OFFICES)[(department + office_offset) % len(OFFICES)],
        }
    )

    table = ground_truth.mask(
        rng.random(ground_truth.shape) < [BLANK_PROBABILITIES[name] for name in ground_truth.columns]
    )
    eligible_rows = np.flatnonzero(table[["Department", "Manager"]].notna().all(axis=1))
    corrupted_rows = rng.choice(eligible_rows, int(CORRUPTED_COUNT * scale), replace=False)
    wrong_department = department[corrupted_rows] + rng.integers(1, len(departments), size=len(corrupted_rows))
    table.loc[corrupted_rows.tolist(), "Department"] = departments[wrong_department % len(departments)]

    workbook = BytesIO()
    table.sample(frac=1, random_state=seed).to_excel(workbook, index=False, engine="openpyxl")
    return StaffSample(
        {"staff.xlsx": workbook.getvalue()}, ground_truth.set_index("Employee"), employees[corrupted_rows].tolist()
    )
