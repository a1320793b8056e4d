from crows_sentry.service import SentryService
from crows_shared.hosting.standalone import main

main(SentryService())
