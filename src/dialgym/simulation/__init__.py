"""The simulated user, the error channel and the compiled turn."""

from dialgym.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        ".caller": "Caller",
        ".channel": "Channel Errors",
        ".channel_fitting": "fit_channel",
        ".fitting": "fit_user",
        ".network": "load_user save_user",
    },
)
