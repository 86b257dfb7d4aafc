from dicom_node.cli import app

app(prog_name="retinode")
