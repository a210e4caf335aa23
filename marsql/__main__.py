from marsql.cli import main

main()
