from hert.cli import main

main(prog_name="hert")
