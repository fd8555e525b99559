"""The inference peers: how a network is converted for each, and how each runs it."""

import os

# Here, so that it comes before any peer is imported. Child processes inherit it.
# MNN's logger is only in its command-line wrappers, which are not used.
os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1",
    NNCF_CI="1",
    OPENVINO_TELEMETRY_OPTOUT="1",
    ORT_DISABLE_TELEMETRY="1",
)
