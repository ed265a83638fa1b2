"""This package reaches Amazon Mechanical Turk through boto3."""
