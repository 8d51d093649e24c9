from .caller import Caller as Caller
from .channel import Channel as Channel
from .channel import Errors as Errors
from .channel_fitting import fit_channel as fit_channel
from .fitting import fit_user as fit_user
from .network import load_user as load_user
from .network import save_user as save_user
from .trip_network import load_trip_network as load_trip_network
