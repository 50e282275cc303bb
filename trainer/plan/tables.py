"""A plan, rounded for one arithmetic.

Both kinds say how values cross the C's interface: `c_type`, `missing`, `encode`, `decode`, `valid`.
"""

from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.floating import FloatTables

Tables = FloatTables | FixedTables
