from crows_quill.service import QuillService
from crows_shared.hosting.standalone import main

main(QuillService())
