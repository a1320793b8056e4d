from crows_elder.service import ElderService
from crows_shared.hosting.standalone import main

main(ElderService())
