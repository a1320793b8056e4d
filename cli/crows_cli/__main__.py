from crows_cli.main import main

main()
