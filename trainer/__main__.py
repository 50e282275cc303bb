from sensorkiln.cli.main import main

main()
