"""Azure's regions, and what a standard storage account gives by default in each.

The limits are from Azure's table for standard accounts, dated November 2025.
"""

import re
from typing import NamedTuple


class AccountLimits(NamedTuple):
    egress_gbps: float
    requests_per_second: float


GUIDE_LIMITS = AccountLimits(120, 20_000)
"""What Microsoft's guide "Access data in a job" reckons with. It is no region's default."""

_HIGHER_LIMITS = AccountLimits(200, 40_000)
_LOWER_LIMITS = AccountLimits(50, 20_000)

_WITH_HIGHER_LIMITS = """
    australiaeast brazilsouth canadacentral centralindia centralus chinaeast2 chinanorth3 eastasia
    eastus eastus2 francecentral germanywestcentral japaneast jioindiawest koreacentral
    northcentralus northeurope norwayeast southafricanorth southcentralus southeastasia
    swedencentral uksouth usgovarizona usgovvirginia westeurope westus westus2 westus3"""
# Azure's table says only "all others". They are named so that a typo is not taken for one.
_WITH_LOWER_LIMITS = """
    australiacentral australiacentral2 australiasoutheast austriaeast belgiumcentral
    brazilsoutheast canadaeast chilecentral chinaeast chinaeast3 chinanorth chinanorth2 denmarkeast
    francesouth germanynorth indonesiacentral israelcentral italynorth japanwest jioindiacentral
    koreasouth malaysiawest mexicocentral newzealandnorth norwaywest polandcentral qatarcentral
    southafricawest southindia spaincentral swedensouth switzerlandnorth switzerlandwest uaecentral
    uaenorth ukwest usgovtexas westcentralus westindia"""

REGIONS = {
    **dict.fromkeys(_WITH_HIGHER_LIMITS.split(), _HIGHER_LIMITS),
    **dict.fromkeys(_WITH_LOWER_LIMITS.split(), _LOWER_LIMITS),
}


def region_name(text: str) -> str:
    """`eastus2` for `East US 2`, which is how the portal shows it."""
    return re.sub(r"[\s_-]", "", text.lower())


def account_limits(region: str) -> AccountLimits:
    """A region's default limits. One that is newer than the table gets the lower ones."""
    return REGIONS.get(region_name(region), _LOWER_LIMITS)
