from crows_boss.service import BossService
from crows_shared.hosting.standalone import main

main(BossService())
