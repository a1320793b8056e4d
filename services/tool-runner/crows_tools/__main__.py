from crows_shared.hosting.standalone import main
from crows_tools.service import ToolService

main(ToolService())
