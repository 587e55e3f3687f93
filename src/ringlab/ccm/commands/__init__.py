"""ccm's command line. Each command is a function, whose decorator lists its flags."""
