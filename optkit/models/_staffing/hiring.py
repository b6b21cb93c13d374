"""The limits on hiring, which every formulation keeps."""

import math
from typing import Any

import optkit as ok
from optkit.models._limits import PROOF_SECONDS
from optkit.models._staffing.instance import Staffing

LARGE = 150  # patterns, past which ruling out one person fewer may take hours


def hire(m: ok.Model, staffing: Staffing) -> Any:
    """The people on each pattern, within the limits on hiring, whatever the demand."""
    if len(staffing.patterns) > LARGE:
        m.stop_at(time_limit=PROOF_SECONDS)
    staff = m.integer("staff", staffing.patterns, lb=0, ub=staffing.most)
    limit_hiring(m, staffing, staff.sum(), staffing.part_time @ staff)
    return staff


def limit_hiring(m: ok.Model, staffing: Staffing, everyone: Any, part_timers: Any) -> None:
    if staffing.max_staff < math.inf:
        m.add(everyone <= staffing.max_staff, "headcount")
    if staffing.max_part_time < math.inf:
        m.add(part_timers <= staffing.max_part_time, "part-timers")
    if staffing.part_time_share < 1:
        m.add(part_timers <= staffing.part_time_share * everyone, "part-time share")
