from ace_hitl.cli import main

main()
