from msgspec import Struct


class Stored(Struct, frozen=True, omit_defaults=True):
    """Part of the ledger's format. A default is not written, so changing one changes what old ledgers mean."""
