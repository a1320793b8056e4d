"""What goes in and out of the gateway. Every door and the command line use these same types."""

# ruff: noqa: F403
from crows_shared.protocol.views.documents import *
from crows_shared.protocol.views.editing import *
from crows_shared.protocol.views.forgetting import *
from crows_shared.protocol.views.inbox import *
from crows_shared.protocol.views.lists import *
from crows_shared.protocol.views.messages import *
from crows_shared.protocol.views.preferences import *
from crows_shared.protocol.views.progress import *
from crows_shared.protocol.views.receipts import *
from crows_shared.protocol.views.replies import *
from crows_shared.protocol.views.reports import *
from crows_shared.protocol.views.roster import *
from crows_shared.protocol.views.tools import *
