"""`python -m crowdtrial.study` is the `crowdtrial` command."""

from crowdtrial.study.cli.main import main

if __name__ == "__main__":
    main()
