from crows_runner.service import RunnerService
from crows_shared.hosting.standalone import main

main(RunnerService())
