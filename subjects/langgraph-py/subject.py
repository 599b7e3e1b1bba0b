from onceward_subject import serve
from session import Session

serve(Session)
