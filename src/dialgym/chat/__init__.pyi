from .database import back_up as back_up
from .export import read_chats as read_chats
from .generation import Generation as Generation
from .limits import Limits as Limits
from .service import ChatService as ChatService
