"""A plan, rounded for one arithmetic.

Both kinds say how values cross the C's interface: `c_type`, `missing`, `encode`, `decode`, `valid`.
"""

import numpy as np

from sensorkiln.arrays import Array
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.floating import FloatTables
from sensorkiln.plan.interface import Interface

Tables = FloatTables | FixedTables


def starting_values(interface: Interface, tables: Tables) -> Array:
    """Return what each fed-back target is taken to be until it is measured or predicted."""
    targets = [target for target, _ in interface.fed_outputs]
    middles = [interface.inputs[n].low / 2 + interface.inputs[n].high / 2 for n in targets]
    return tables.encode(np.array(middles), targets)
